//! The JSON-RPC envelope. Everything written here is one line, with its end.

use serde_json::{Map, Value, json};

use super::{Malformed, Refusal};

/// A call or an answer. Whatever the sender left out is null or empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub id: Value,
    /// In Stratum this makes it a call, whatever its id. TrueChain's answers carry it too.
    pub method: Option<String>,
    pub params: Vec<Value>,
    pub result: Value,
    pub error: Value,
    /// Whether it has a `result` or an `error`, even a null one: what marks an answer in TrueChain's dialect.
    pub answers: bool,
    /// Where ckpool explains a refusal.
    pub reject_reason: Value,
    /// Where TrueChain's miners name themselves.
    pub worker: Value,
}

impl Message {
    pub fn parse(line: &[u8]) -> Result<Self, Malformed> {
        // Pools write their notices in all manner of encodings, which must not cost us the message.
        let mut object: Map<String, Value> =
            serde_json::from_str(&encoding_rs::UTF_8.decode_without_bom_handling(line).0)
                .map_err(|_| Malformed::new("the line is not a JSON object"))?;
        let answers = object.contains_key("result") || object.contains_key("error");
        let mut take = |key| object.remove(key).unwrap_or_default();
        Ok(Self {
            id: take("id"),
            method: if let Value::String(method) = take("method") { Some(method) } else { None },
            params: if let Value::Array(params) = take("params") { params } else { Vec::new() },
            result: take("result"),
            error: take("error"),
            answers,
            reject_reason: take("reject-reason"),
            worker: take("worker"),
        })
    }

    /// The id as a number, which some pools echo as a string.
    pub fn number(&self) -> Option<u64> {
        self.id.as_u64().or_else(|| self.id.as_str()?.parse().ok())
    }

    /// Why this answer to a login or a share is not a yes, unless it is one.
    pub fn refusal(&self) -> Option<Refusal> {
        (self.result != true || !self.error.is_null()).then(|| Refusal::of(self))
    }
}

pub(super) fn line(message: &Value) -> String {
    format!("{message}\n")
}

pub fn call(id: u64, method: &str, params: Value) -> String {
    line(&json!({ "id": id, "method": method, "params": params }))
}

/// A call that wants no answer.
pub fn notification(method: &str, params: Value) -> String {
    line(&json!({ "id": null, "method": method, "params": params }))
}

pub fn answer(id: &Value, result: Value) -> String {
    line(&json!({ "id": id, "result": result, "error": null }))
}

/// An error in the form that most Stratum servers use.
pub fn refuse(id: &Value, code: i32, text: &str) -> String {
    line(&json!({ "id": id, "result": null, "error": [code, text, null] }))
}
