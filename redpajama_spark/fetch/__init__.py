"""The one downloader: it reads local files, HTTP and object storage, with retries."""
