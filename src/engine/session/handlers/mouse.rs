//! Turns a mouse request into the events that a hand would make.

use std::time::Duration;

use super::Call;
use super::wait::WORK_GRACE;
use crate::engine::session::Session;
use crate::engine::session::input::Chunk;
use crate::engine::session::locate::Finder;
use crate::protocol::{Button, ButtonAt, Modifiers, Mouse, Point, Result, Search, Target, quote};
use crate::term::{MouseAction, MouseEvent, encode_mouse};

impl Call {
    pub(super) async fn mouse(&self, mouse: Mouse, patience: Duration) -> Result<Vec<Chunk>> {
        // A program that is still starting may be about to turn the mouse on, or show the text.
        let check = move |session: &mut Session, expired: bool| match session.mouse_chunks(&mouse) {
            Err(_) if !expired && session.settled().is_none() => Ok(None),
            result => result.map(Some),
        };
        self.session.until(patience.min(WORK_GRACE), check).await
    }
}

impl Session {
    fn mouse_chunks(&mut self, mouse: &Mouse) -> Result<Vec<Chunk>> {
        use MouseAction::{Move, Press, Release, Wheel};
        self.require_running()?;
        let (steps, modifiers): (Vec<(MouseAction, Point)>, Modifiers) = match *mouse {
            Mouse::Click { ref target, button: Button { button, modifiers }, clicks } => {
                let at = self.aim(target)?;
                ([(Press(button), at), (Release(button), at)].repeat(clicks.into()), modifiers)
            }
            Mouse::Move { x, y, modifiers } => {
                (vec![(Move(self.held_button), Point { x, y })], modifiers)
            }
            Mouse::Down(ButtonAt { x, y, button }) => {
                (vec![(Press(button.button), Point { x, y })], button.modifiers)
            }
            Mouse::Up(ButtonAt { x, y, button }) => {
                (vec![(Release(button.button), Point { x, y })], button.modifiers)
            }
            Mouse::Drag { x1, y1, x2, y2, button: Button { button, modifiers } } => {
                let (from, to) = (Point { x: x1, y: y1 }, Point { x: x2, y: y2 });
                (
                    vec![(Press(button), from), (Move(Some(button)), to), (Release(button), to)],
                    modifiers,
                )
            }
            Mouse::Scroll { direction, ref target, amount, modifiers } => {
                (vec![(Wheel(direction), self.aim(target)?); amount.into()], modifiers)
            }
        };
        let mut chunks = Vec::new();
        for &(action, at) in &steps {
            let event = MouseEvent { action, at: self.terminal.size().check(at)?, modifiers };
            let bytes = encode_mouse(event, self.terminal.modes())
                .map_err(|error| self.failure(error.message))?;
            chunks.push(Chunk::Bytes(bytes));
        }
        for (action, at) in steps {
            self.pointer = at;
            match action {
                Press(button) => self.held_button = Some(button),
                Release(_) => self.held_button = None,
                Move(_) | Wheel(_) => {}
            }
        }
        Ok(chunks)
    }

    fn aim(&self, target: &Target) -> Result<Point> {
        let Some(text) = &target.on_text else {
            return Ok(target.x.zip(target.y).map_or(self.pointer, |(x, y)| Point { x, y }));
        };
        let search =
            Search { text: text.clone(), locator: target.locator.clone(), full: false, new: false };
        let found = Finder::new(search)?.find_output(self)?;
        let first = found.matches.first().map(|first| first.middle);
        first.ok_or_else(|| {
            self.failure(format!("{} was not found, so nothing was sent", quote(text)))
        })
    }
}
