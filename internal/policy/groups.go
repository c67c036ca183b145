package policy

// NamedGroups returns every group that the policy mentions. No other can change what a caller gets.
func (p *Policy) NamedGroups() []string {
	if p.file == nil {
		return nil
	}
	var groups []string
	for _, s := range p.file.Load().selectors() {
		groups = append(groups, s.groups...)
	}
	return groups
}

// BlockedGroups returns those of the NamedGroups that a block mentions.
func (p *Policy) BlockedGroups() []string {
	if p.file == nil {
		return nil
	}
	var groups []string
	for _, b := range p.file.Load().blocks {
		groups = append(groups, b.groups...)
	}
	return groups
}

// selectors returns every place where the policy names people.
func (p *ruleSet) selectors() []selector {
	all := []selector{p.admins}
	for _, r := range p.rules {
		all = append(all, r.selector)
	}
	for _, b := range p.blocks {
		all = append(all, b.selector)
	}
	for _, ch := range p.channels {
		all = append(all, ch.selector)
	}
	return all
}
