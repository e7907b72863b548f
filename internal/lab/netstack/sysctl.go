package netstack

// ipv4Settings is one directory of /proc/sys/net/ipv4/conf.
type ipv4Settings struct {
	// promoteSecondaries keeps the other addresses of a subnet when its primary is deleted.
	promoteSecondaries int
}

// IPv4Conf is /proc/sys/net/ipv4/conf: all, default and each interface.
func (s *Stack) IPv4Conf() *Node {
	return s.mount(func() entries {
		dirs := entries{"all": s.ipv4Dir("all", &s.ipv4All, nil), "default": s.ipv4Dir("default", &s.ipv4Default, nil)}
		for _, l := range s.links {
			dirs[l.name] = s.ipv4Dir(l.name, &l.ipv4, &l.gone)
		}
		return dirs
	})
}

func (s *Stack) ipv4Dir(owner string, settings *ipv4Settings, gone *bool) *Node {
	return &Node{gone: gone, children: func() entries {
		return entries{"promote_secondaries": s.setting(owner, "promote_secondaries", &settings.promoteSecondaries, 1<<31-1)}
	}}
}
