//! Gathers an operation's parameters from a request's path, query and body.

use std::collections::BTreeMap;
use std::ffi::OsString;

use percent_encoding::percent_decode_str;
use roost_commands::{Kind, Method, Operation, Parameter, Route, Upload};
use serde_json::Value;
use tempfile::TempDir;

use super::Problem;

/// The query's parameters that shape the answer, and are not the operation's.
pub(super) type Controls = BTreeMap<&'static str, String>;

pub(super) fn controls(route: &Route) -> &'static [&'static str] {
    match route.method {
        Method::Get => {
            &["format", "limit", "offset", "sort", "search", "columns", "wide", "result"]
        }
        _ => &["format"],
    }
}

/// The switch by which a command gives a page. It is also a value of `format`.
pub(super) const PAGE: &str = "html";

pub(super) struct Given {
    route: &'static Route,
    values: Vec<(Parameter, Vec<OsString>)>,
    pub uploads: Vec<Upload>,
    /// Holds the uploads, until this is dropped.
    pub folder: Option<TempDir>,
}

impl Given {
    pub(super) fn new(route: &'static Route) -> Self {
        let values = route.parameters().into_iter().map(|parameter| (parameter, Vec::new()));
        Self { route, values: values.collect(), uploads: Vec::new(), folder: None }
    }

    pub(super) fn set_from_path(&mut self, name: &str, value: &str) {
        let entry = self.values.iter_mut().find(|(parameter, _)| parameter.name == name);
        entry.expect("a path names a parameter").1.push(value.into());
    }

    pub(super) fn read_query(&mut self, query: &str) -> Result<Controls, Problem> {
        let known = controls(self.route);
        // The parser would put U+FFFD in place of such bytes.
        if percent_decode_str(query).decode_utf8().is_err() {
            return Err(Problem::malformed("the query is not UTF-8"));
        }
        let mut controls = Controls::new();
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            if let Some(control) = known.iter().find(|control| **control == name) {
                if controls.insert(control, value.into()).is_some() {
                    return Err(Problem::malformed(format!("{name} is given more than once")));
                }
            } else if self.route.method.has_body() {
                return Err(Problem::malformed(format!(
                    "`{name}` is in the query: this route takes its parameters in the body"
                )));
            } else {
                self.add_text(&name, &value)?;
            }
        }
        Ok(controls)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.values.iter().any(|(parameter, values)| parameter.name == name && !values.is_empty())
    }

    pub(super) fn takes_files(&self) -> bool {
        self.values.iter().any(|(parameter, _)| parameter.kind == Kind::File)
    }

    pub(super) fn add_json(&mut self, name: &str, value: &Value) -> Result<(), Problem> {
        let parameter = self.entry(name)?.0.clone();
        let items = match value {
            Value::Array(items) if parameter.is_list => items.as_slice(),
            _ if parameter.is_list => {
                return Err(Problem::malformed(format!("{name} must be an array")));
            }
            one => std::slice::from_ref(one),
        };
        items.iter().try_for_each(|item| match (item, parameter.kind == Kind::Switch) {
            (Value::Bool(is_on), true) => self.add_text(name, &is_on.to_string()),
            (Value::String(text), false) => self.add_text(name, text),
            (Value::Number(number), false) => self.add_text(name, &number.to_string()),
            (_, true) => Err(Problem::malformed(format!("{name} must be true or false"))),
            (_, false) => Err(Problem::malformed(format!("{name} must be a string or a number"))),
        })
    }

    pub(super) fn add_text(&mut self, name: &str, value: &str) -> Result<(), Problem> {
        let (parameter, values) = self.entry(name)?;
        let expected = match &parameter.kind {
            Kind::File => "a file, sent as multipart/form-data".to_owned(),
            Kind::Switch if !matches!(value, "true" | "false") => "true or false".to_owned(),
            Kind::Choice(choices) if !choices.iter().any(|choice| choice == value) => {
                format!("one of {}", choices.join(", "))
            }
            _ => {
                values.push(value.into());
                return Ok(());
            }
        };
        Err(Problem::malformed(format!("{name} must be {expected}")))
    }

    /// Makes `format=html` and `html=true` one, and says whether either was given.
    pub(super) fn settle_page(&mut self, controls: &mut Controls) -> bool {
        let Ok((_, values)) = self.entry(PAGE) else { return false };
        if controls.get("format").is_some_and(|format| format == PAGE) {
            controls.remove("format");
            *values = vec!["true".into()];
        }
        values.contains(&"true".into())
    }

    pub(super) fn is_file(&mut self, name: &str) -> Result<bool, Problem> {
        Ok(self.entry(name)?.0.kind == Kind::File)
    }

    pub(super) fn add_file(&mut self, name: &str, upload: Upload) -> Result<(), Problem> {
        self.entry(name)?.1.push(upload.path.clone().into());
        self.uploads.push(upload);
        Ok(())
    }

    fn entry(&mut self, name: &str) -> Result<&mut (Parameter, Vec<OsString>), Problem> {
        let is_open = |parameter: &Parameter| !self.route.has_in_path(&parameter.name);
        match self.values.iter().position(|(own, _)| own.name == name && is_open(own)) {
            Some(index) => Ok(&mut self.values[index]),
            None => {
                let open = self.values.iter().filter(|(parameter, _)| is_open(parameter));
                let names: Vec<&str> = open.map(|(own, _)| own.name.as_str()).collect();
                let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
                let cause = format!("`{name}` is not a parameter of this route, which has {names}");
                Err(Problem::malformed(cause))
            }
        }
    }

    pub(super) fn operation(&mut self) -> Result<Operation, Problem> {
        for (Parameter { name, kind, is_list, is_required, .. }, values) in &mut self.values {
            if values.len() > 1 && !*is_list {
                return Err(Problem::malformed(format!("{name} is given more than once")));
            }
            if values.is_empty() && *is_required {
                return Err(Problem::malformed(format!("{name} is required")));
            }
            values.retain(|value| *kind != Kind::Switch || value == "true");
        }
        Ok(self.route.operation(&self.values)?)
    }
}
