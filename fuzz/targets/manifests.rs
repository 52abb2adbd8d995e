//! Fuzzes a saved model's `mage.json`, its `config.json` and the header of its weights.
#![no_main]

use std::{borrow::Cow, sync::LazyLock};

use mage_model::{Config, Error, Files, SavedModel, Weights};

const CONFIG: &[u8] = include_bytes!("../../samples/run/int8/mage/config.json");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static SHAPE: LazyLock<Config> = LazyLock::new(|| Config::from_json(CONFIG).unwrap());
    if let Ok(config) = Config::from_json(bytes) {
        assert!(config.parameters() > 0 && config.cache_bytes() > 0);
    }
    if let Ok(weights) = Weights::from_bytes(&SHAPE, bytes) {
        assert_eq!(Weights::from_bytes(&SHAPE, &weights.to_bytes(&SHAPE)), Ok(weights));
    }
    // A valid manifest stops at the missing tokenizer, whose parser belongs to another project.
    let read = SavedModel::read(|name| match name {
        Files::CONFIG => Ok::<_, Error>(Some(Cow::from(CONFIG))),
        Files::MANIFEST => Ok(Some(Cow::from(bytes))),
        _ => Ok(None),
    });
    assert!(matches!(read, Err(Error::File { file: Files::MANIFEST | Files::TOKENIZER, .. })));
});
