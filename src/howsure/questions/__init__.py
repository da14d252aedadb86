"""One file for each public function: read the data, choose a model, return a Result."""
