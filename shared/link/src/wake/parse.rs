//! Reads MAC addresses and SecureOn passwords as people and their tools write them.

use roost_model::{InvalidValue, MacAddress};

const FIX: &str = "give six bytes in hexadecimal, such as 00:1b:21:3c:4d:5e";

/// Takes `00:1b:21:3c:4d:5e` in either case, with hyphens, dots, spaces or nothing between the
/// bytes, a switch's `001b.213c.4d5e` and `001b21-3c4d5e`, and BSD's `0:1b:21:3c:4d:5e`.
pub fn parse_mac(text: &str) -> Result<MacAddress, InvalidValue> {
    six_bytes(text).map(MacAddress).ok_or_else(|| InvalidValue::new("a MAC address", text, FIX))
}

/// A password is written as a MAC address is. The error does not repeat it.
pub fn parse_secure_on(text: &str) -> Result<[u8; 6], InvalidValue> {
    six_bytes(text).ok_or_else(|| InvalidValue::new("a SecureOn password", "******", FIX))
}

fn six_bytes(text: &str) -> Option<[u8; 6]> {
    let text = text.trim();
    let groups: Vec<&str> = text.split([':', '-', '.', ' ']).collect();
    let digits: String = match groups.len() {
        6 if groups.iter().all(|group| (1..=2).contains(&group.len())) => {
            groups.iter().map(|group| format!("{group:0>2}")).collect()
        }
        count @ 1..=3 if groups.iter().all(|group| group.len() == 12 / count) => groups.concat(),
        _ => return None,
    };
    let number =
        digits.chars().try_fold(0_u64, |n, c| Some(n << 4 | u64::from(c.to_digit(16)?)))?;
    number.to_be_bytes()[2..].try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_is_the_same_address() {
        let spellings = [
            "00:1b:21:3c:4d:0e",
            "00-1B-21-3C-4D-0E",
            "001b.213c.4d0e",
            "001b21-3c4d0e",
            "001B213C4D0E",
            "0:1b:21:3c:4d:e",
            " 00 1b 21 3c 4d 0e\r\n",
        ];
        for text in spellings {
            assert_eq!(parse_mac(text).unwrap().0, [0, 0x1b, 0x21, 0x3c, 0x4d, 0x0e], "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let wrong = [
            "",
            "00:1b:21:3c:4d",
            "00:1b:21:3c:4d:5e:6f",
            "00:1b:21:3c:4d:",
            "00:1b:21:3c:4d:5g",
            "+0:1b:21:3c:4d:5e",
            "00:1b:21:3c:4d:é",
            "01b.213c.4d5e0",
            "192.168.1.100",
        ];
        for text in wrong {
            assert!(parse_mac(text).unwrap_err().to_string().contains("six bytes"), "{text}");
        }
    }

    #[test]
    fn a_mistyped_password_is_not_repeated() {
        assert_eq!(parse_secure_on("01:02:03:04:05:f6").unwrap(), [1, 2, 3, 4, 5, 0xf6]);
        assert!(!parse_secure_on("01:02:03:04:05").unwrap_err().to_string().contains("03:04"));
    }
}
