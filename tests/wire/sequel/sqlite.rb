require_relative "../sequel_checks"

check_sequel("sqlite:/")
