//! Fits any colours into a GIF's palette.
//!
//! Text is a few flat colours and the blends at the edges of glyphs. Groups of colours are split
//! where the error is greatest, and each is shown as its commonest member, so flat areas stay exact
//! and do not flicker from frame to frame.

pub type Rgb = [u8; 3];

#[derive(Clone, Copy)]
pub struct Tally {
    pub color: Rgb,
    pub count: u32,
}

/// At most `limit` colours, and for each of `tallies` the index of the one that stands for it.
pub fn reduce(tallies: &[Tally], limit: usize) -> (Vec<Rgb>, Vec<u8>) {
    if tallies.len() <= limit {
        let indices = (0..=u8::MAX).take(tallies.len()).collect();
        return (tallies.iter().map(|tally| tally.color).collect(), indices);
    }
    let mut groups = vec![Group::new((0..tallies.len()).collect(), tallies)];
    while groups.len() < limit {
        let worst = (0..groups.len()).max_by(|&a, &b| groups[a].error.total_cmp(&groups[b].error));
        let Group { members, channel, mean, .. } = groups.swap_remove(worst.unwrap_or_default());
        let (low, high) =
            members.iter().partition(|&&member| f64::from(tallies[member].color[channel]) <= mean);
        groups.extend([Group::new(low, tallies), Group::new(high, tallies)]);
    }
    let (mut colors, mut indices) = (Vec::new(), vec![0; tallies.len()]);
    for Group { members, .. } in groups {
        members.iter().for_each(|&member| indices[member] = colors.len() as u8);
        let commonest = members.iter().map(|&member| tallies[member]).max_by_key(|t| t.count);
        colors.extend(commonest.map(|tally| tally.color));
    }
    (colors, indices)
}

struct Group {
    members: Vec<usize>,
    /// The channel that varies most, with its mean and its squared error.
    channel: usize,
    mean: f64,
    error: f64,
}

impl Group {
    fn new(members: Vec<usize>, tallies: &[Tally]) -> Self {
        let mut group = Self { members, channel: 0, mean: 0.0, error: 0.0 };
        for channel in 0..3 {
            let samples = group.members.iter().map(|&member| {
                (f64::from(tallies[member].color[channel]), f64::from(tallies[member].count))
            });
            let total: f64 = samples.clone().map(|(_, count)| count).sum();
            let mean = samples.clone().map(|(value, count)| value * count).sum::<f64>() / total;
            let error = samples.map(|(value, count)| (value - mean).powi(2) * count).sum();
            if error > group.error {
                (group.channel, group.mean, group.error) = (channel, mean, error);
            }
        }
        group
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flat_colours_stay_exact_and_blends_stay_close() {
        let flat: [Rgb; 4] = [[30, 30, 30], [32, 30, 30], [255, 80, 80], [60, 220, 250]];
        let mut tallies = flat.map(|color| Tally { color, count: 50_000 }).to_vec();
        for ink in [[255, 80, 80], [60, 220, 250], [230, 230, 230], [40, 250, 40]] {
            let blend = |step: u32| ink.map(|c: u32| (30 + (c - 30) * step / 200) as u8);
            tallies.extend((5..200).map(|step| Tally { color: blend(step), count: 20 }));
        }
        let (colors, indices) = reduce(&tallies, 255);
        assert_eq!(colors.len(), 255);
        for (tally, index) in tallies.iter().zip(indices) {
            let allowed = if tally.count > 20 { 0 } else { 8 };
            let shown = colors[usize::from(index)];
            assert!((0..3).all(|c| shown[c].abs_diff(tally.color[c]) <= allowed), "{shown:?}");
        }
    }
}
