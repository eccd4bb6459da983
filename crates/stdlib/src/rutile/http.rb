require "etc"
require "socket"
require "stringio"
require "rutile/http/limits"
require "rutile/http/streams"
require "rutile/http/connection"
require "rutile/http/worker"
require "rutile/http/sigterm"
require "rutile/http/server"

# Rack 2 uses URI without requiring it, and counts on the server to have done so.
Object.autoload(:URI, "uri") unless Object.const_defined?(:URI)

# A Rack 3 server for HTTP/1.1, with an app in each of several isolated threads.
module Rutile::HTTP
  def self.serve(*arguments, host: "127.0.0.1", port: 9292, workers: nil, token: nil, ready: nil, **limits, &builder)
    raise ArgumentError, "a block that builds the app is required" unless builder

    workers ||= Etc.nprocessors
    raise ArgumentError, "workers must be a positive Integer" unless Integer === workers && workers > 0
    unless token.nil? || Rutile::Cancellation::Token === token
      raise TypeError, "wrong argument type #{Primitive.describe(token)} (expected a cancellation token)"
    end

    Server.new(workers, Limits.checked(limits), builder, arguments).run(host, port, token, ready)
  end

  private_constant :Connection, :EmptyInput, :Limits, :Server, :Sigterm, :Stream, :Worker
end
