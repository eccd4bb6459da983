module JSON
  # The release of the json gem whose behaviour this follows.
  VERSION = "2.18.0".freeze
end
