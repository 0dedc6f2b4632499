"""The transport for HTTP/1.1 without a proxy: Python's sockets and TLS, and llhttp's parser."""
