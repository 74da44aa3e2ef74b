package a2aoutbound

// NewOn builds the service on another network than the real one.
var NewOn = newOn
