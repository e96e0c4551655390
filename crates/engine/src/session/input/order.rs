//! A line that is being handed to the shell.

use shell_use_protocol::Result;
use tokio::time::Instant;

use super::receipt::Receipt;
use crate::session::io::SessionIo;
use crate::session::place::PlaceTicket;
use crate::shell::LoadOrder;

pub enum DeliveryStage {
    /// With how many retries there have been.
    Offered(usize),
    /// It has gone through the terminal, and cannot be taken back.
    Transmitted,
    /// With the reason. The confirmation may still be among the unread output.
    Withdrawn(String),
}

pub struct ShellCommand {
    pub text: String,
    /// `exec` sets a half-typed line aside, and `submit` completes it.
    pub is_exec: bool,
    pub directory: Option<String>,
    pub ticket: PlaceTicket,
}

pub struct Delivery {
    pub(super) ticket: PlaceTicket,
    pub(super) order: LoadOrder,
    pub receipt: Receipt,
    /// What the editor holds is put back at the next prompt.
    pub(super) saves_line: bool,
    /// The modes that earlier commands have left on the terminal are reset.
    pub(super) starts_clean: bool,
    pub(super) deadline: Instant,
    pub(super) stage: DeliveryStage,
}

impl Delivery {
    pub fn new(order: LoadOrder, ticket: PlaceTicket, receipt: Receipt, deadline: Instant) -> Self {
        let stage = DeliveryStage::Offered(0);
        Self { order, ticket, receipt, saves_line: false, starts_clean: false, deadline, stage }
    }
}

/// What the queue keeps from one delivery to the next.
#[derive(Default)]
pub struct Deliveries {
    pub current: Option<Delivery>,
    pub(super) last_id: u64,
    /// The file holds an order. The script looks at it once more after it has confirmed.
    pub(super) is_offered: bool,
    /// bash erases the prompt's whole row before it runs the key's function.
    pub(super) erased_text: Option<String>,
    /// What to do to the line at the next prompt: put back a half-typed one, or empty it.
    pub line_edit: Option<LoadOrder>,
}

impl Deliveries {
    pub fn offer(&mut self, order: &LoadOrder, io: &mut dyn SessionIo) -> Result<()> {
        io.offer_order(order)?;
        self.is_offered = true;
        Ok(())
    }

    pub fn clear_file(&mut self, io: &mut dyn SessionIo) {
        if std::mem::take(&mut self.is_offered) {
            io.withdraw_order();
        }
    }
}
