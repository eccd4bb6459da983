# Traces allocations from here on, and has `p` say where each object was made.
require "objspace"

module Kernel
  remove_method :p

  private

  def p(*objects)
    objects.each do |object|
      path, line = Primitive.allocation_site(object)
      $stdout.puts(path ? "#{object.inspect} @ #{path}:#{line}" : object.inspect)
    end
    objects.size <= 1 ? objects[0] : objects
  end
end

ObjectSpace.trace_object_allocations_start
warn "objspace/trace is enabled"
