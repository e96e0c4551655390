//! Searches inside a search: those that say where to look, and those that stand in for its text.

use std::ops::Range;

use shell_use_protocol::{Locator, Match, NestedSearch, Search, quote};
use shell_use_term::{Row, RowSlice, View};

use super::boxes::box_around;

/// Some columns of some lines.
pub type Area = Vec<(u64, Range<u16>)>;

/// The area that another search's match stands for.
#[derive(Clone, Copy)]
pub enum ScopeKind {
    Box,
    Row,
    Match,
}

impl ScopeKind {
    pub fn describe(self, text: &str) -> String {
        match self {
            Self::Box => format!("the box of {}", quote(text)),
            Self::Row => format!("the row of {}", quote(text)),
            Self::Match => quote(text),
        }
    }

    pub fn areas(self, matches: &[Match], view: &View<'_>) -> Vec<Area> {
        let areas = matches.iter().map(|it| it.cells.clone());
        match self {
            Self::Match => areas.collect(),
            Self::Row => areas
                .map(|area| area.into_iter().map(|(line, _)| (line, 0..u16::MAX)).collect())
                .collect(),
            Self::Box => {
                let (top, cols) = (view.screen.top, view.screen.size.cols());
                let char_at = |row: &Row, x| row.shown(x..x + 1).chars().next().unwrap_or(' ');
                let rows = view.screen.rows.iter();
                let grid: Vec<_> =
                    rows.map(|row| (0..cols).map(|x| char_at(row, x)).collect()).collect();
                let drawn = |area: Area| {
                    let (line, cols) = area.first()?;
                    let columns = cols.start.into()..=cols.end.saturating_sub(1).into();
                    let found = box_around(&grid, columns, line.checked_sub(top)? as usize)?;
                    let cols = *found.columns.start() as u16..*found.columns.end() as u16 + 1;
                    Some(found.rows.map(|y| (top + y as u64, cols.clone())).collect())
                };
                areas.filter_map(drawn).collect()
            }
        }
    }
}

/// One of `any_of`, narrowed down by all that its parent asks for but `nth`.
pub fn alternative(NestedSearch(own): &NestedSearch, parent: &Search) -> Search {
    let (outer, inner) = (parent.locator.clone(), own.locator.clone());
    let locator = Locator {
        region: outer.region.or(inner.region),
        after: outer.after.or(inner.after),
        fg: outer.fg.or(inner.fg),
        bg: outer.bg.or(inner.bg),
        link: outer.link.or(inner.link),
        style: [outer.style, inner.style].concat(),
        in_box: [outer.in_box, inner.in_box].concat(),
        in_row: [outer.in_row, inner.in_row].concat(),
        within: [outer.within, inner.within].concat(),
        ..inner
    };
    Search {
        text: own.text.clone(),
        locator,
        full: parent.full || own.full,
        new: parent.new || own.new,
    }
}

pub fn lies_in(slices: &[RowSlice<'_>], areas: &[Area]) -> bool {
    let covers = |area: &Area, slice: &RowSlice<'_>| {
        area.iter().any(|(line, cols)| {
            *line == slice.line && cols.start <= slice.cols.start && slice.cols.end <= cols.end
        })
    };
    areas.iter().any(|area| slices.iter().all(|slice| covers(area, slice)))
}
