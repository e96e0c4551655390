//! The mouse pointer. Turns a mouse request into the events that a hand would make.

use shell_use_protocol::{
    Button, ButtonAt, Code, Error, Mouse, MouseTarget, Result, Search, quote,
};
use shell_use_term::{Modifiers, MouseAction, MouseButton, MouseEvent, Point, encode_mouse};

use super::finder::{EchoRule, Finder};
use super::input::Chunk;
use super::terminal::SessionTerminal;

#[derive(Default)]
pub struct Pointer {
    at: Point,
    held_button: Option<MouseButton>,
}

impl Pointer {
    pub fn perform(&mut self, mouse: &Mouse, terminal: &SessionTerminal) -> Result<Vec<Chunk>> {
        use MouseAction::{Move, Press, Release, Wheel};
        let (steps, modifiers): (Vec<(MouseAction, Point)>, Modifiers) = match *mouse {
            Mouse::Click { ref target, button: Button { button, modifiers }, clicks } => {
                let at = self.locate(target, terminal)?;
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
                (vec![(Wheel(direction), self.locate(target, terminal)?); amount.into()], modifiers)
            }
        };
        let mut chunks = Vec::new();
        for &(action, at) in &steps {
            let event = MouseEvent { action, at: terminal.size().check(at)?, modifiers };
            let bytes = encode_mouse(event, terminal.modes())
                .map_err(|error| Error::from(error).with_screen(terminal.text()))?;
            chunks.push(Chunk::Bytes(bytes));
        }
        for (action, at) in steps {
            self.at = at;
            match action {
                Press(button) => self.held_button = Some(button),
                Release(_) => self.held_button = None,
                Move(_) | Wheel(_) => {}
            }
        }
        Ok(chunks)
    }

    fn locate(&self, target: &MouseTarget, terminal: &SessionTerminal) -> Result<Point> {
        let Some(text) = &target.on_text else {
            return Ok(target.x.zip(target.y).map_or(self.at, |(x, y)| Point { x, y }));
        };
        let search =
            Search { text: text.clone(), locator: target.locator.clone(), full: false, new: false };
        let found = Finder::new(search)?.find(terminal, false, EchoRule::LastResort)?;
        let first = found.matches.first().map(|first| first.middle);
        first.ok_or_else(|| {
            terminal.failure(
                Code::NotMet,
                format!("{} {}, so nothing was sent", quote(text), found.why_none()),
            )
        })
    }
}
