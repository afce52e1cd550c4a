"""What the end-to-end tests and the load tests share: real servers, and ways to call them."""
