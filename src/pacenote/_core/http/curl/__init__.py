"""The transport for HTTP/2 and for proxies: all that knows of libcurl."""
