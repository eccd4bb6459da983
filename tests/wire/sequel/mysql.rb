require_relative "../sequel_checks"

check_sequel(ENV.fetch("RUTILE_TEST_MYSQL"))
