//! Keeps a value in stored documents as the text that people write for it.

/// For a type with `#[serde(try_from = "String", into = "String")]`.
#[macro_export]
macro_rules! written_as_text {
    ($kind:ty) => {
        impl TryFrom<String> for $kind {
            type Error = roost_model::InvalidValue;
            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$kind> for String {
            fn from(value: $kind) -> Self {
                value.to_string()
            }
        }
    };
}
