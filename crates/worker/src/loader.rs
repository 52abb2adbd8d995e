//! How a worker makes a model of its files.

use burn::tensor::Device;
use js_sys::Map;
use mage_core::InputError;
use mage_learn::Result;
use mage_model::{Files, Model, SavedModel};

use crate::{ModelFiles, custom_model};

pub(crate) trait Loader {
    async fn shipped(&self, files: Files) -> Result<Model>;

    /// From a map from names to blobs.
    async fn custom_model(&self, files: &Map) -> Result<Model>;
}

impl Loader for Device {
    async fn shipped(&self, files: Files) -> Result<Model> {
        Ok(SavedModel::from_files(&files)?.load_checked(self).await?)
    }

    async fn custom_model(&self, files: &Map) -> Result<Model> {
        Ok(custom_model::read(files)?.load_checked(self).await?)
    }
}

/// On the CPU, in a fraction of the code.
pub(crate) struct LightLoader;

impl Loader for LightLoader {
    async fn shipped(&self, files: Files) -> Result<Model> {
        Ok(files.load_light().await?)
    }

    async fn custom_model(&self, _: &Map) -> Result<Model> {
        Err(InputError("this worker runs the shipped models alone".into()).into())
    }
}

impl From<ModelFiles> for Files {
    fn from(files: ModelFiles) -> Self {
        Self {
            manifest: Some(files.manifest.into_vec()),
            config: files.config.into_vec(),
            tokenizer: files.tokenizer.into_vec(),
            weights: files.weights.into_vec(),
        }
    }
}
