require "rutile/http/handler"

module Rackup
  module Handler
    module Rutile
      extend ::Rutile::HTTP::Handler
    end

    register :rutile, Rutile
  end
end
