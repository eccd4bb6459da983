# MySQL and MariaDB, with the API of the mysql2 gem.
require "rutile/database_link"
require "date"
require "bigdecimal"

module Mysql2
  # The release of the gem whose API this follows.
  VERSION = "0.5.6".freeze

  class Error < StandardError
    class ConnectionError < Error
    end

    class TimeoutError < Error
    end

    CODES = [1044, 1045, *1152..1161, *2001..2007, 2009, 2012, 2013, 2020, 2026, 2027, *2047..2049]
            .to_h { [it, ConnectionError] }.merge(1205 => TimeoutError).freeze

    def self.new_with_args(message, server_version, number, state) = CODES.fetch(number, self).new(message, server_version, number, state)

    attr_reader :error_number, :sql_state
    alias errno error_number

    def initialize(message = nil, _server_version = nil, error_number = nil, sql_state = nil)
      super(String === message ? message.scrub("?") : message)
      @error_number = error_number
      @sql_state = sql_state
    end

    def error = message
  end
end

require "mysql2/charset"
require "mysql2/field_types"
require "mysql2/options"
require "mysql2/cast"
require "mysql2/layout"
require "mysql2/result"
require "mysql2/session"
require "mysql2/statement"
require "mysql2/client"
