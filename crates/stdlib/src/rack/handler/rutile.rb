require "rutile/http/handler"

# Where Rack 2 looks.
module Rack
  module Handler
    module Rutile
      extend ::Rutile::HTTP::Handler
    end

    register "rutile", "Rack::Handler::Rutile" if respond_to?(:register)
  end
end
