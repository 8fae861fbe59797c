//! Makes two tests of each check that takes a card: one for a real card, and one for the stand-in.

use hyphal_core::Device;

/// The first card, which must be of the kind that the test's name says.
pub fn open(is_real: bool) -> Device {
    let card = Device::cuda(0).unwrap();
    assert_eq!(!card.description().starts_with("host stand-in"), is_real, "{}", card.description());
    card
}

macro_rules! card_tests {
    ($($check:ident),* $(,)?) => {
        mod on_a_card {$(
            #[test]
            #[ignore = "needs an NVIDIA card"]
            fn $check() {
                super::$check(crate::cards::open(true));
            }
        )*}

        mod on_the_stand_in {$(
            #[test]
            #[ignore = "needs tools/host_card/run"]
            fn $check() {
                super::$check(crate::cards::open(false));
            }
        )*}
    };
}
pub(crate) use card_tests;
