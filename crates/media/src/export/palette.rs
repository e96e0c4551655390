//! Fits any colours into a GIF's palette.
//!
//! Text is a few flat colours and the blends at the edges of glyphs. Groups of colours are split
//! where the error is greatest, and each is shown as its commonest member, so flat areas stay exact
//! and do not flicker from frame to frame.

use shell_use_term::Rgb;

#[derive(Clone, Copy)]
pub struct ColorCount {
    pub color: Rgb,
    pub count: u32,
}

/// At most `limit` colours, and for each of `counts` the index of the one that stands for it.
pub fn reduce(counts: &[ColorCount], limit: usize) -> (Vec<Rgb>, Vec<u8>) {
    if counts.len() <= limit {
        let indices = (0..=u8::MAX).take(counts.len()).collect();
        return (counts.iter().map(|entry| entry.color).collect(), indices);
    }
    let mut groups = vec![ColorGroup::new((0..counts.len()).collect(), counts)];
    while groups.len() < limit {
        let worst = (0..groups.len()).max_by(|&a, &b| groups[a].error.total_cmp(&groups[b].error));
        let ColorGroup { members, channel, mean, .. } =
            groups.swap_remove(worst.unwrap_or_default());
        let (low, high) =
            members.iter().partition(|&&member| f64::from(counts[member].color[channel]) <= mean);
        groups.extend([ColorGroup::new(low, counts), ColorGroup::new(high, counts)]);
    }
    let (mut colors, mut indices) = (Vec::new(), vec![0; counts.len()]);
    for ColorGroup { members, .. } in groups {
        members.iter().for_each(|&member| indices[member] = colors.len() as u8);
        let commonest = members.iter().map(|&member| counts[member]).max_by_key(|t| t.count);
        colors.extend(commonest.map(|entry| entry.color));
    }
    (colors, indices)
}

struct ColorGroup {
    members: Vec<usize>,
    /// The channel that varies most, with its mean and its squared error.
    channel: usize,
    mean: f64,
    error: f64,
}

impl ColorGroup {
    fn new(members: Vec<usize>, counts: &[ColorCount]) -> Self {
        let mut group = Self { members, channel: 0, mean: 0.0, error: 0.0 };
        for channel in 0..3 {
            let samples = group.members.iter().map(|&member| {
                (f64::from(counts[member].color[channel]), f64::from(counts[member].count))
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
        let mut counts = flat.map(|color| ColorCount { color, count: 50_000 }).to_vec();
        for ink in [[255, 80, 80], [60, 220, 250], [230, 230, 230], [40, 250, 40]] {
            let blend = |step: u32| ink.map(|c: u32| (30 + (c - 30) * step / 200) as u8);
            counts.extend((5..200).map(|step| ColorCount { color: blend(step), count: 20 }));
        }
        let (colors, indices) = reduce(&counts, 255);
        assert_eq!(colors.len(), 255);
        for (entry, index) in counts.iter().zip(indices) {
            let allowed = if entry.count > 20 { 0 } else { 8 };
            let shown = colors[usize::from(index)];
            assert!((0..3).all(|c| shown[c].abs_diff(entry.color[c]) <= allowed), "{shown:?}");
        }
    }
}
