require "mysql2"

ACCOUNT = %i[username password host port database]
          .zip(%r{//(.*):(.*)@(.*):(\d+)/(.*)}.match(ENV.fetch("RUTILE_TEST_MYSQL")).captures).to_h.freeze

def connect(options = {}) = Mysql2::Client.new(ACCOUNT.merge(options))
