package switches

// SessionTimeout lets TestMain shorten the wait of the resources that have no timeouts.
var SessionTimeout = &sessionTimeout
