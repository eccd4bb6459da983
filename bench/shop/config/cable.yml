production:
  adapter: async
