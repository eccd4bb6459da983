# The names that the json gem still answers to, with a warning.
module JSON
  { fast_generate: :generate, unparse: :generate, fast_unparse: :generate, pretty_unparse: :pretty_generate, restore: :load }.each do |old, new|
    define_method(old) do |*arguments|
      Primitive.json_deprecated("JSON.#{old}", ", just use JSON.#{new}")
      JSON.__send__(new, *arguments)
    end
    module_function old
  end

  %i[load_default_options unsafe_load_default_options dump_default_options].each do |name|
    define_singleton_method(:"_#{name}") { Primitive.ivar(JSON, name) }

    define_singleton_method(name) do
      Primitive.json_deprecated("JSON.#{name}")
      Primitive.ivar(JSON, name)
    end

    define_singleton_method(:"#{name}=") do |options|
      Primitive.json_deprecated("JSON.#{name}=")
      Primitive.set_ivar(JSON, name, options)
    end
  end
end

class << Primitive
  def json_deprecated(what, advice = nil) = Primitive.warn_deprecated("#{what} is deprecated and will be removed in json 3.0.0#{advice}")
  def json_duplicate_advice = "This will raise an error in json 3.0 unless enabled via `allow_duplicate_key: true`"
end
