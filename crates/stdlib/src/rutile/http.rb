require "etc"
require "socket"
require "stringio"
require "rutile/http/settings"
require "rutile/http/streams"
require "rutile/http/exchange"
require "rutile/http/worker"
require "rutile/http/crew"
require "rutile/http/listener"
require "rutile/http/signals"
require "rutile/http/restart"
require "rutile/http/statistics"
require "rutile/http/server"

# Rack 2 uses URI without requiring it, and counts on the server to have done so.
Object.autoload(:URI, "uri") unless Object.const_defined?(:URI)

# A Rack 3 server for HTTP/1.1, with an app in each of several isolated threads.
module Rutile::HTTP
  # Raised in a request that has taken too long. It is no StandardError, so that a plain `rescue` lets it pass.
  class RequestTimeout < Exception # rubocop:disable Lint/InheritException
  end

  def self.serve(*arguments, token: nil, ready: nil, **settings, &builder)
    raise ArgumentError, "a block that builds the app is required" unless builder
    unless token.nil? || Rutile::Cancellation::Token === token
      raise TypeError, "wrong argument type #{Primitive.describe(token)} (expected a cancellation token)"
    end

    Server.new(Settings.checked(settings), builder, arguments).run(token, ready)
  end

  def self.stats = Statistics.current

  private_constant :Crew, :EarlyHints, :EmptyInput, :Exchange, :Hijack, :Listener, :Restart, :Server, :Settings, :Signals,
                   :Statistics, :Stream, :Worker
end
