module Kernel
  alias format sprintf

  class << self
    alias format sprintf
  end
end

class << Primitive
  # What `format` uses for a name that its Hash lacks.
  def format_default(table, key, reference)
    value = table.default(key)
    raise KeyError.new("key#{reference} not found".force_encoding(reference.encoding), receiver: table, key:) if value.nil?

    value
  end
end
