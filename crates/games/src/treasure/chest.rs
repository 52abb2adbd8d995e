//! The 27 chests, each with a shape, a colour and a material.

/// The shapes, the colours and the materials. A chest has one word of each row.
pub const LOOKS: [[&str; 3]; 3] =
    [["small", "tall", "wide"], ["red", "green", "blue"], ["oak", "iron", "stone"]];

/// One of the 27 chests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chest(pub(super) usize);

impl Chest {
    /// The chest's index in each row of [`LOOKS`].
    pub fn looks(self) -> [usize; 3] {
        [self.0 / 9, self.0 / 3 % 3, self.0 % 3]
    }

    /// The chest's name, such as "tall red oak chest".
    pub fn name(self) -> String {
        let [shape, colour, stuff] = self.looks();
        [LOOKS[0][shape], " ", LOOKS[1][colour], " ", LOOKS[2][stuff], " chest"].concat()
    }

    /// The chest as the opening lists it. This differs from the phrase in a command, so that a
    /// pocket model can tell a chest that is present from one that it has opened.
    pub(super) fn listed(self) -> String {
        format!(" {},", self.name().trim_end_matches(" chest"))
    }
}
