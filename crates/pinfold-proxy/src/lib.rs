//! The only way from the sandbox to the network.
