pub const ANSWER: u8 = 1;
