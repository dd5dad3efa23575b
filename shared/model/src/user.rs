//! Users' and accounting groups' names, as HTCondor writes them.

/// A name and its domain. Old logs give a user with no domain.
pub fn split_user(user: &str) -> (&str, Option<&str>) {
    user.rsplit_once('@').map_or((user, None), |(name, domain)| (name, Some(domain)))
}

/// A name with no domain stands for that name in any domain.
pub fn is_user(user: &str, wanted: &str) -> bool {
    let ((name, domain), (wanted_name, wanted_domain)) = (split_user(user), split_user(wanted));
    name == wanted_name && domain.zip(wanted_domain).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
}

/// A group, then each group above it. HTCondor joins their names with dots.
pub fn lineage(group: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(group), |group| Some(group.rsplit_once('.')?.0))
}

/// Whether `group` is `wanted` or one of its subgroups.
pub fn is_within(group: &str, wanted: &str) -> bool {
    lineage(group).any(|group| group.eq_ignore_ascii_case(wanted))
}
