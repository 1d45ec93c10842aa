//! How the board's width is shared out.

/// Narrower than this, a card's title says nothing.
const MIN_WIDTH: u16 = 24;
const MAX_WIDTH: u16 = 60;

/// Each column's width, from whether it has cards and what its title needs. Empty columns shrink to
/// their titles and are the first to go. After them go those that are furthest from `current`.
pub fn widths<const N: usize>(
    wishes: [(bool, u16); N],
    total: u16,
    current: usize,
    first: &mut usize,
) -> [u16; N] {
    let filled: Vec<usize> = (0..N).filter(|place| wishes[*place].0).collect();
    let titles: u16 = wishes.iter().filter(|(has_cards, _)| !has_cards).map(|(_, title)| title).sum();
    let keeps_empty = usize::from(total.saturating_sub(titles) / MIN_WIDTH) >= filled.len();
    let room = if keeps_empty { total.saturating_sub(titles) } else { total };

    let fit = usize::from(room / MIN_WIDTH).clamp(1, filled.len().max(1));
    let here = filled.iter().position(|place| *place == current).unwrap_or_default();
    *first = (*first).clamp((here + 1).saturating_sub(fit), here).min(filled.len().saturating_sub(fit));
    let shown = &filled[*first..filled.len().min(*first + fit)];
    std::array::from_fn(|place| match wishes[place] {
        _ if shown.contains(&place) => (room / crate::text::columns(fit)).min(MAX_WIDTH),
        (false, title) if keeps_empty => title,
        _ => 0,
    })
}
