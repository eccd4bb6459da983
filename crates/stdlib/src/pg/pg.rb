# PostgreSQL, with the API of the pg gem.
require "rutile/database_link"
require "pg/constants"
require "pg/errors"
require "pg/messages"
require "pg/coders"
require "pg/text_coders"
require "pg/binary_coders"
require "pg/type_maps"
require "pg/basic_maps"
require "pg/layout"
require "pg/result"
require "pg/tuple"
require "pg/options"
require "pg/files"
require "pg/settings"
require "pg/login"
require "pg/opening"
require "pg/session"
require "pg/connection"
require "pg/connecting"
require "pg/encodings"
require "pg/pipeline"
require "pg/escaping"
require "pg/passwords"
require "pg/copying"
require "pg/large_objects"

module PG
  class Connection
    %i[exec exec_params prepare exec_prepared describe_prepared describe_portal get_result get_last_result cancel reset flush
       put_copy_data put_copy_end get_copy_data setnonblocking isnonblocking set_client_encoding encrypt_password]
      .product(%w[async sync]) { |name, prefix| alias_method :"#{prefix}_#{name}", name }
  end

  # The release of the gem whose API this follows.
  VERSION = "1.5.9".freeze

  # The release of libpq whose behaviour this follows.
  def self.library_version = 170_000
  def self.connect(...) = Connection.open(...)
  def self.threadsafe? = true
  def self.isthreadsafe = true
  def self.version_string(_with_build = nil) = "PG #{VERSION}"
  def self.make_shareable(object) = Ractor.make_shareable(object)
  def self.require_bigdecimal_without_warning = require("bigdecimal")

  # They tell libpq which libraries are set up already. None needs that here, nor in libpq with a recent OpenSSL.
  def self.init_ssl(_sets_up) = nil
  def self.init_openssl(_sets_up_ssl, _sets_up_crypto) = nil

  def self.constant_name(prefix, number) = Constants.constants.find { it.start_with?(prefix) && Constants.const_get(it) == number }
end
