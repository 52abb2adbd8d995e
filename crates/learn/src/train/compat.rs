//! The names of earlier releases. They keep old programs compiling, and nothing here uses them.

use super::{DeviceGroup, DistillationData, Initialisation};

#[doc(hidden)]
#[deprecated = "renamed to `DeviceGroup`"]
pub type Fleet = DeviceGroup;

#[doc(hidden)]
#[deprecated = "renamed to `DistillationData`"]
pub type Lessons = DistillationData;

#[doc(hidden)]
#[deprecated = "renamed to `Initialisation`"]
pub type Origin<'a> = Initialisation<'a>;
