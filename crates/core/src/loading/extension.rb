# C extensions. What they call is brought in with the first of them.
class << Primitive
  def load_extension(path)
    atomically { @has_c_api ||= load_c_api }
    run_extension(path)
  end

  # It is named after its contents, so that it never goes stale.
  def own_c_header_folder = "#{library_root}/include/#{c_header_digest}"

  # Where the installation lacks them and can't be written, they go in the user's cache.
  def c_header_folder
    own = own_c_header_folder
    return own if own_library? && (File.directory?(own) || File.writable?(library_root))

    cache = ENV["XDG_CACHE_HOME"].to_s
    cache = "#{Dir.home}/.cache" unless cache.start_with?("/")
    "#{cache}/rutile/include/#{c_header_digest}"
  rescue ArgumentError
    own
  end
end
