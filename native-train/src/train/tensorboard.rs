//! Writes TensorBoard's event files, which are TFRecords of `Event` protobufs. Only scalars and
//! text are written, which takes few fields of the schema.

use std::time::SystemTime;

use mage_core::Transcript;
use serde_json::Value;

/// TensorBoard reads the files whose names hold "tfevents".
pub const FILE: &str = "events.out.tfevents.mage";

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

/// Encodes a string or a message as the protobuf field with this number.
fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2], &varint(bytes.len() as u64)[..], bytes].concat()
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// Encodes the TFRecord of an `Event` that has this time and these other fields.
fn record(seconds: f64, fields: &[u8]) -> Vec<u8> {
    let event = [&[0x09], &seconds.to_le_bytes()[..], fields].concat();
    let length = (event.len() as u64).to_le_bytes();
    [&length[..], &checksum(&length), &event, &checksum(&event)].concat()
}

/// The records with which an event file begins, up to the first that is cut short or damaged.
pub fn records(mut file: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::try_from(u64::from_le_bytes(*file.first_chunk()?)).ok()?;
        let (record, rest) = file.split_at_checked(length.checked_add(16)?)?;
        let (event, sum) = record[12..].split_at(length);
        (sum == checksum(event)).then(|| {
            file = rest;
            record
        })
    })
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |time| time.as_secs_f64())
}

/// The record with which an event file begins.
pub fn header() -> Vec<u8> {
    record(now(), &field(3, b"brain.Event:2"))
}

/// The record of every number in a line of `metrics.jsonl`. Each is tagged with the stage and its path
/// in the line, like `mage/batch/episodes/2/mean`. A `sample` is added as the text `mage/rollout`.
pub fn event(line: &Value, sample: Option<&Transcript>) -> Vec<u8> {
    event_at(now(), line, sample.map(markdown).as_deref())
}

/// A transcript as a code block, in which TensorBoard leaves the game's text as it is.
fn markdown(transcript: &Transcript) -> String {
    let mut text = format!("Against {}", transcript.opponent);
    for (number, episode) in (1..).zip(&transcript.episodes) {
        text += &format!("\n\nEpisode {number}, reward {}\n{}", episode.reward(), episode.text);
        text.extend(episode.reflection.iter().map(|note| format!("\nNote: {}", note.text)));
    }
    text.split(['\n', '\r']).flat_map(|line| ["    ", line, "\n"]).collect()
}

/// Encodes a `Summary.Value` for the text plugin, which is a tensor of one string.
fn text_summary(tag: &str, text: &str) -> Vec<u8> {
    const STRING_TYPE: [u8; 2] = [0x08, 7];
    let tensor = [&STRING_TYPE[..], &field(2, &[]), &field(8, text.as_bytes())].concat();
    let metadata = field(1, &field(1, b"text"));
    field(1, &[field(1, tag.as_bytes()), field(8, &tensor), field(9, &metadata)].concat())
}

fn event_at(seconds: f64, line: &Value, text: Option<&str>) -> Vec<u8> {
    fn scalars(tag: &str, value: &Value) -> Vec<u8> {
        match value {
            Value::Number(number) => {
                let number = number.as_f64().unwrap_or(f64::NAN) as f32;
                field(1, &[&field(1, tag.as_bytes())[..], &[0x15], &number.to_le_bytes()].concat())
            }
            Value::Array(items) => items
                .iter()
                .enumerate()
                .flat_map(|(at, item)| scalars(&format!("{tag}/{at}"), item))
                .collect(),
            Value::Object(items) => {
                let items = items.iter().filter(|(key, _)| *key != "step");
                items.flat_map(|(key, item)| scalars(&format!("{tag}/{key}"), item)).collect()
            }
            _ => Vec::new(),
        }
    }
    let step = varint(line["step"].as_u64().unwrap_or(0));
    let mut summary = scalars(line["stage"].as_str().unwrap_or_default(), line);
    summary.extend(text.into_iter().flat_map(|text| text_summary("mage/rollout", text)));
    record(seconds, &[&[0x10], &step[..], &field(5, &summary)].concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_text_has_the_bytes_that_tensorboard_s_own_schema_gives() {
        let expected = b"\n\x17\n\x01aB\x08\x08\x07\x12\x00B\x02hiJ\x08\n\x06\n\x04text";
        assert_eq!(super::text_summary("a", "hi"), expected);
    }

    #[test]
    fn an_event_has_the_bytes_that_tensorboard_s_own_writer_gives() {
        let line = serde_json::json!({ "step": 300, "stage": "mage", "batch": [{ "mean": 0.25 }] });
        let hex: String =
            super::event_at(1.5, &line, None).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(
            hex,
            "2800000000000000ff70164a09000000000000f83f10ac022a1a0a180a116d6167652f62617463682f302f6d65616e150000803e0e832a57"
        );
    }
}
