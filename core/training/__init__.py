"""What is learned from simulated or labelled scans. No registration imports this."""
