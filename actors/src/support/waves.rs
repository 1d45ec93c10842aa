//! The order in which things that wait for each other can be done.

/// `blockers[n]` has the places of those that `n` waits for. Gives each one's wave, counted from 1, or else the
/// places along one cycle.
pub fn waves(blockers: &[Vec<usize>]) -> Result<Vec<u32>, Vec<usize>> {
    let mut waves: Vec<Option<u32>> = vec![None; blockers.len()];
    for wave in 1.. {
        let is_free =
            |place: &usize| waves[*place].is_none() && blockers[*place].iter().all(|it| waves[*it].is_some());
        let free = Vec::from_iter((0..blockers.len()).filter(is_free));
        if free.is_empty() {
            break;
        }
        free.into_iter().for_each(|place| waves[place] = Some(wave));
    }
    // Whatever is left waits for another that is left, so following those leads round a cycle.
    let mut path = Vec::new();
    let mut next = waves.iter().position(Option::is_none);
    while let Some(place) = next {
        if let Some(start) = path.iter().position(|seen| *seen == place) {
            return Err(path.split_off(start));
        }
        path.push(place);
        next = blockers[place].iter().copied().find(|it| waves[*it].is_none());
    }
    Ok(waves.into_iter().flatten().collect())
}
