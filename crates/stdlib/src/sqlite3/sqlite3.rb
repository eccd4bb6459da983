# The API of the sqlite3 gem, on a bundled SQLite.
require "rutile/database_support"

module SQLite3
  VERSION = "2.9.0".freeze
  SQLITE_VERSION, SQLITE_VERSION_NUMBER = Primitive.sqlite_version.each(&:freeze)
  SQLITE_LOADED_VERSION = SQLITE_VERSION
  SQLITE_PACKAGED_LIBRARIES = true
  SQLITE_PRECOMPILED_LIBRARIES = false

  # A String that is bound as a BLOB, whatever its encoding.
  class Blob < String
  end

  module ForkSafety
    # A forked child closes the connections that it inherits, and has nothing to warn of.
    def self.suppress_warnings! = nil
  end

  def self.libversion = SQLITE_VERSION_NUMBER
  def self.sqlcipher? = false
  def self.threadsafe = 1
  def self.threadsafe? = true

  def self.status(counter, resets = false)
    numbers = Primitive.sqlite_status(Primitive.to_c_int(counter), resets) or raise ArgumentError, "unknown counter: #{counter}"
    %i[current highwater].zip(numbers).to_h
  end

  VERSION_INFO = {
    ruby: RUBY_DESCRIPTION, gem: { version: VERSION },
    sqlite: { compiled: SQLITE_VERSION, loaded: SQLITE_VERSION, packaged: true, precompiled: false, sqlcipher: false, threadsafe: true }
  }.freeze
end

class String
  def to_blob = SQLite3::Blob.new(self)
end

require "sqlite3/constants"
require "sqlite3/errors"
require "sqlite3/callbacks"
require "sqlite3/statement"
require "sqlite3/resultset"
require "sqlite3/pragmas"
require "sqlite3/functions"
require "sqlite3/database"
require "sqlite3/backup"
