# PostgreSQL, with the API of the pg gem.
require "rutile/database_link"
require "pg/constants"
require "pg/errors"
require "pg/coders"
require "pg/text_coders"
require "pg/binary_coders"
require "pg/type_maps"
require "pg/basic_maps"
require "pg/result"
require "pg/tuple"
require "pg/options"
require "pg/files"
require "pg/settings"
require "pg/login"
require "pg/session"
require "pg/connection"
require "pg/escaping"
require "pg/passwords"
require "pg/copying"
require "pg/large_objects"

module PG
  # The release of the gem whose API this follows.
  VERSION = "1.5.9".freeze

  # The release of libpq whose behaviour this follows.
  def self.library_version = 170_000
  def self.connect(...) = Connection.open(...)
  def self.threadsafe? = true
  def self.isthreadsafe = true
end
