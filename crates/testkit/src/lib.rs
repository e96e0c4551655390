//! What a test has, whoever runs it: its isolation, its verdict on crashes and exits, and its artifacts.
