"""What a file's own metadata says of where it came from. Nothing is ever fetched."""
