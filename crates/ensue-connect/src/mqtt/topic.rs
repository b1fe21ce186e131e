//! A source's topic, such as `plant/{site}/+/temp`, and the fields that a message gets from it.

use ensue_io::write::json;
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::MOST_TEXT_BYTES;

pub struct Topic {
    /// What is subscribed to.
    pub filter: String,
    /// Where the filter starts to speak of topics: after `$share/GROUP/`.
    start: usize,
    /// For each level, the field that it fills.
    fields: Vec<Option<String>>,
    payload_field: Option<String>,
}

impl Topic {
    pub fn parse(text: &str, payload_field: Option<String>) -> Result<Self, String> {
        let shared = text.strip_prefix("$share/").and_then(|rest| rest.split_once('/'));
        let start = shared.map_or(0, |(_, rest)| text.len() - rest.len());
        let level = |level| match str::strip_prefix(level, '{').and_then(|rest| rest.strip_suffix('}')) {
            Some(field) if !field.is_empty() && !field.contains(['{', '}']) => Ok(("+", Some(field.to_owned()))),
            _ if level.contains(['{', '}']) => Err("`topic`: a {field} must be a whole level".to_owned()),
            _ => Ok((level, None)),
        };
        let (levels, fields): (Vec<_>, _) = text[start..].split('/').map(level).collect::<Result<_, String>>()?;
        let filter = text[..start].to_owned() + &levels.join("/");
        if !rumqttc_v5::valid_filter(&filter) || filter.len() > MOST_TEXT_BYTES {
            return Err("`topic` is not a filter: `+` must be a whole level, and `#` the whole last one".to_owned());
        }
        Ok(Self { filter, start, fields, payload_field })
    }

    pub fn fills_fields(&self) -> bool {
        self.payload_field.is_some() || self.fields.iter().any(Option::is_some)
    }

    /// A session may still hold messages of a filter that the source had before.
    pub fn matches(&self, topic: &[u8]) -> bool {
        let mut levels = topic.split(|&byte| byte == b'/');
        for wanted in self.filter[self.start..].split('/') {
            if wanted == "#" {
                return true;
            } else if !levels.next().is_some_and(|level| wanted == "+" || wanted.as_bytes() == level) {
                return false;
            }
        }
        levels.next().is_none()
    }

    /// Writes the payload's records with the topic's fields. No payload can overrule those.
    pub fn fill(&self, topic: &str, payload: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        let payload = str::from_utf8(payload).map_err(|_| "the message is not UTF-8")?;
        if let Some(field) = &self.payload_field {
            out.push(b'{');
            write_field(field, payload, out);
            self.close(topic, out);
            return Ok(());
        }
        let not_json = |why: serde_json::Error| format!("the message is not JSON: {why}");
        for (place, value) in serde_json::Deserializer::from_str(payload).into_iter::<&RawValue>().enumerate() {
            let value = value.map_err(not_json)?.get();
            out.extend((place > 0).then_some(b'\n'));
            if value.starts_with('[') {
                out.push(b'[');
                for (place, record) in
                    serde_json::from_str::<Vec<&RawValue>>(value).map_err(not_json)?.iter().enumerate()
                {
                    out.extend((place > 0).then_some(b','));
                    self.fill_record(topic, record.get(), out)?;
                }
                out.push(b']');
            } else {
                self.fill_record(topic, value, out)?;
            }
        }
        Ok(())
    }

    fn fill_record(&self, topic: &str, record: &str, out: &mut Vec<u8>) -> Result<(), String> {
        let members: IndexMap<String, &RawValue> = serde_json::from_str(record)
            .map_err(|_| "a record must be an object; for a bare value, see `payload-field`")?;
        out.push(b'{');
        for (name, value) in members {
            if !self.fields.iter().flatten().any(|field| ensue_io::same_name(field, &name)) {
                write_key(&name, out);
                out.extend_from_slice(value.get().as_bytes());
            }
        }
        self.close(topic, out);
        // Each of many small records gets a copy of the topic.
        if out.len() > ensue_io::MAX_RECORD_BYTES { Err("with its topic, it is too long".to_owned()) } else { Ok(()) }
    }

    fn close(&self, topic: &str, out: &mut Vec<u8>) {
        for (field, level) in self.fields.iter().zip(topic.split('/')) {
            field.iter().for_each(|field| write_field(field, level, out));
        }
        out.push(b'}');
    }
}

fn write_key(name: &str, out: &mut Vec<u8>) {
    out.extend((!out.ends_with(b"{")).then_some(b','));
    json::string(name, out);
    out.push(b':');
}

fn write_field(name: &str, text: &str, out: &mut Vec<u8>) {
    write_key(name, out);
    json::string(text, out);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(payload_field: Option<&str>, payload: &str) -> Result<String, String> {
        let (topic, mut out) = (Topic::parse("$share/g/p/{a}/#", payload_field.map(str::to_owned))?, Vec::new());
        topic.fill("p/x\"/y", payload.as_bytes(), &mut out).map(|()| String::from_utf8(out).unwrap())
    }

    #[test]
    fn every_record_gets_the_fields() {
        assert_eq!(
            filled(None, "{ } [{\"b\":1},{\"A\":2}]").unwrap(),
            "{\"a\":\"x\\\"\"}\n[{\"b\":1,\"a\":\"x\\\"\"},{\"a\":\"x\\\"\"}]"
        );
        assert_eq!(filled(Some("v"), "21.5").unwrap(), r#"{"v":"21.5","a":"x\""}"#);
        ["21.5", "{\"b\":\"}", "[[{}]]"].into_iter().for_each(|payload| assert!(filled(None, payload).is_err()));
    }

    #[test]
    fn a_topic_becomes_a_filter() {
        let topic = Topic::parse("p/{a}/+", None).unwrap();
        assert_eq!(topic.filter, "p/+/+");
        assert_eq!(
            ["p//x", "p/x", "p/x/y/z", "q/x/y"].map(|it| topic.matches(it.as_bytes())),
            [true, false, false, false]
        );
        ["", "p/x{a}", "p/{}", "p/#/x", "p+"].into_iter().for_each(|text| assert!(Topic::parse(text, None).is_err()));
    }
}
