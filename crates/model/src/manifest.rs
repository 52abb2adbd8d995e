//! `mage.json`: what we store beside a Hugging Face folder's own files.

use serde::{Deserialize, Serialize};

use crate::{Chat, Error, Files, Probe, Result, Settings, files::parse, sha256};

/// The version of `mage.json`, and of the way in which int8 weights are stored.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Chat>,
    weights_bytes: usize,
    weights_sha256: String,
    pub probe: Option<Probe>,
}

impl Manifest {
    pub fn new(
        settings: &Settings,
        chat: Option<&Chat>,
        weights: &[u8],
        probe: Option<Probe>,
    ) -> Self {
        Self {
            format: FORMAT,
            settings: settings.clone(),
            chat: chat.cloned(),
            weights_bytes: weights.len(),
            weights_sha256: sha256(weights),
            probe,
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        let Version { format } = parse(Files::MANIFEST, bytes)?;
        if format != FORMAT {
            let cause = format!("its format is {format}, but this version reads format {FORMAT}");
            return Err(Error::file(Files::MANIFEST, cause));
        }
        let manifest: Self = parse(Files::MANIFEST, bytes)?;
        if manifest.settings.temperature < 0.0 {
            return Err(Error::file(Files::MANIFEST, "the temperature must be 0 or more"));
        }
        Ok(manifest)
    }

    /// Checks the size and the hash of `weights`, which an error calls `file`.
    pub fn verify(&self, file: &'static str, weights: &[u8]) -> Result<()> {
        let (found, expected) = (weights.len(), self.weights_bytes);
        if found != expected {
            let cause = format!(
                "it is damaged: it has {found} bytes, and should have {expected}; download it again"
            );
            return Err(Error::file(file, cause));
        }
        if !sha256(weights).eq_ignore_ascii_case(&self.weights_sha256) {
            let cause = "it is damaged: its SHA-256 is not the one in mage.json; download it again";
            return Err(Error::file(file, cause));
        }
        Ok(())
    }
}
