//! Which table of system calls a process uses. That need not be ours: it may be a 32-bit program,
//! and we may be running under an emulator.

use std::fs::File;
use std::io::Read;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Abi {
    X86_64,
    I386,
    Aarch64,
    Arm,
    /// Any other, which is taken for the one that we were built for.
    Own,
}

impl Abi {
    /// From the header of its executable. `None` for a 32-bit one whose calls we do not know.
    pub fn of(pid: i32) -> Option<Self> {
        let mut header = [0; 20];
        let read =
            File::open(format!("/proc/{pid}/exe")).and_then(|mut it| it.read_exact(&mut header));
        let is_64_bit = header[libc::EI_CLASS] == libc::ELFCLASS64;
        match (u16::from_ne_bytes([header[18], header[19]]), is_64_bit) {
            (libc::EM_X86_64, true) => Some(Self::X86_64),
            (libc::EM_386, false) => Some(Self::I386),
            (libc::EM_AARCH64, true) => Some(Self::Aarch64),
            (libc::EM_ARM, false) => Some(Self::Arm),
            _ => (read.is_err() || is_64_bit).then_some(Self::Own),
        }
    }

    pub fn is_32_bit(self) -> bool {
        matches!(self, Self::I386 | Self::Arm) || self == Self::Own && usize::BITS == 32
    }

    /// As the kernel's headers spell it.
    pub fn call_name(self, number: usize) -> Option<&'static str> {
        match self {
            Self::X86_64 => syscalls::x86_64::Sysno::new(number).map(|it| it.name()),
            Self::I386 => syscalls::x86::Sysno::new(number).map(|it| it.name()),
            Self::Aarch64 => syscalls::aarch64::Sysno::new(number).map(|it| it.name()),
            Self::Arm => syscalls::arm::Sysno::new(number).map(|it| it.name()),
            Self::Own => syscalls::Sysno::new(number).map(|it| it.name()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_number_is_another_call_on_each_processor() {
        let names = [Abi::X86_64, Abi::I386, Abi::Aarch64, Abi::Arm].map(|abi| abi.call_name(63));
        assert_eq!(names, ["uname", "dup2", "read", "dup2"].map(Some));
    }
}
