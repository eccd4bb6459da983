# The API of the sqlite3 gem, on a bundled SQLite.
module SQLite3
  VERSION = "2.9.0".freeze
  SQLITE_VERSION, SQLITE_VERSION_NUMBER = Primitive.sqlite_version.each(&:freeze)
  SQLITE_LOADED_VERSION = SQLITE_VERSION

  # A String that is bound as a BLOB, whatever its encoding.
  class Blob < String
  end

  module Constants
    module Open
      READONLY = 0x1
      READWRITE = 0x2
      CREATE = 0x4
      URI = 0x40
      MEMORY = 0x80
      NOMUTEX = 0x8000
      FULLMUTEX = 0x10000
      SHAREDCACHE = 0x20000
      PRIVATECACHE = 0x40000
    end

    module TextRep
      UTF8 = 1
      ANY = 5
      DETERMINISTIC = 0x800
    end
  end

  module ForkSafety
    # A forked child closes the connections that it inherits, and has nothing to warn of.
    def self.suppress_warnings! = nil
  end

  def self.libversion = SQLITE_VERSION_NUMBER
  def self.sqlcipher? = false
  def self.threadsafe = 1
  def self.threadsafe? = true
end

class String
  def to_blob = SQLite3::Blob.new(self)
end

require "sqlite3/errors"
require "sqlite3/connection"
require "sqlite3/statement"
require "sqlite3/resultset"
require "sqlite3/pragmas"
require "sqlite3/functions"
require "sqlite3/database"
