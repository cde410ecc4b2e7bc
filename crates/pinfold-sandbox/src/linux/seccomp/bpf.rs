//! Just enough of an assembler for classic BPF.
//!
//! Jumps only go forwards, so a program is written from its end: each method puts instructions in
//! front, takes the labels of what follows them, and returns their own.

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET,
    sock_filter,
};

/// An instruction, counted from the end.
#[derive(Clone, Copy)]
pub struct Label(usize);

/// A 32-bit field of `struct seccomp_data`.
#[derive(Clone, Copy)]
pub enum Field {
    Number,
    Architecture,
    /// The low half, which is all that the kernel reads of an `int`.
    Argument(u32),
}

#[derive(Default)]
pub struct Program(Vec<sock_filter>);

impl Program {
    pub fn finish(mut self) -> Vec<sock_filter> {
        self.0.reverse();
        self.0
    }

    pub fn verdict(&mut self, action: u32) -> Label {
        self.put(BPF_RET, action, 0, 0)
    }

    /// Goes to `set` if `field` has any of `bits`.
    pub fn if_any_bit(&mut self, field: Field, bits: i32, set: Label, clear: Label) -> Label {
        self.jump(BPF_JSET, bits as u32, set, clear);
        self.load(field)
    }

    pub fn if_at_least(&mut self, field: Field, least: u32, yes: Label, no: Label) -> Label {
        self.jump(BPF_JGE, least, yes, no);
        self.load(field)
    }

    /// Goes to the label of the case that `field` equals.
    pub fn switch(&mut self, field: Field, cases: &[(u32, Label)], other: Label) -> Label {
        self.masked_switch(field, u32::MAX, cases, other)
    }

    pub fn masked_switch(
        &mut self,
        field: Field,
        mask: u32,
        cases: &[(u32, Label)],
        other: Label,
    ) -> Label {
        let mut cases = cases.to_vec();
        cases.sort_unstable_by_key(|(value, _)| *value);
        let start = self.search(&cases, other);
        if self.distance(start) != 0 {
            self.put(BPF_JMP | BPF_JA, self.distance(start).into(), 0, 0);
        }
        if mask != u32::MAX {
            self.put(BPF_ALU | BPF_AND, mask, 0, 0);
        }
        self.load(field)
    }

    /// A binary search, because installing a filter runs it once for every system call number.
    fn search(&mut self, cases: &[(u32, Label)], other: Label) -> Label {
        match cases.split_at(cases.len() / 2) {
            (low, high @ [(middle, _), _, _, ..]) => {
                let (high, low) = (self.search(high, other), self.search(low, other));
                self.jump(BPF_JGE, *middle, high, low)
            }
            _ => {
                cases.iter().fold(other, |next, (value, to)| self.jump(BPF_JEQ, *value, *to, next))
            }
        }
    }

    fn load(&mut self, field: Field) -> Label {
        let offset = match field {
            Field::Number => 0,
            Field::Architecture => 4,
            Field::Argument(index) => 16 + 8 * index,
        };
        self.put(BPF_LD | BPF_ABS, offset, 0, 0)
    }

    fn jump(&mut self, test: u32, value: u32, yes: Label, no: Label) -> Label {
        self.put(BPF_JMP | test, value, self.distance(yes), self.distance(no))
    }

    fn distance(&self, to: Label) -> u8 {
        debug_assert!(
            self.0.len() - to.0 <= u8::MAX.into(),
            "a jump spans at most 255 instructions"
        );
        (self.0.len() - to.0) as u8
    }

    fn put(&mut self, code: u32, k: u32, jt: u8, jf: u8) -> Label {
        self.0.push(sock_filter { code: code as u16, jt, jf, k });
        Label(self.0.len())
    }
}
